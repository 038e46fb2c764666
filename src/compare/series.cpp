Measurements measurements_of(const Result& result) {
  Measurements all{.title = result.title,
                   .runs = result.run_elapsed_ns.size(),
                   .scope = result.scope,
                   .name = result.name,
                   .parameters = result.parameters,
                   .by_name = result.aggregation == Aggregation::comm && is_divided(result.table),
                   .from_perf = result.origin != Origin::forge_stat,
                   .scope_known = result.origin != Origin::perf_text};
  if (all.by_name) add_series(result.total, all);
  add_series(result.table, all);
  return all;
}

}  // namespace forge_stat::compare
