#include "collect/module/libbpf.hpp"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include "base/module.hpp"

asm(".pushsection .rodata\n"
    ".balign 8\n"
    "forge_stat_programs: .incbin \"" FORGE_STAT_BPF_OBJECT
    "\"\n"
    "forge_stat_programs_end:\n"
    ".popsection");
[[gnu::visibility("hidden")]] extern const char kPrograms[] asm("forge_stat_programs");
[[gnu::visibility("hidden")]] extern const char kProgramsEnd[] asm("forge_stat_programs_end");

namespace forge_stat::collect {
namespace {

std::span<char> first_warning;

int keep_first_warning(libbpf_print_level level, const char* format, va_list arguments) {
  if (level != LIBBPF_WARN || first_warning.empty()) return 0;
  std::vsnprintf(first_warning.data(), first_warning.size(), format, arguments);
  first_warning = {};
  return 0;
}

int open_and_load(const bpf_settings& settings, std::span<const LibbpfModule::MapSize> sizes,
                  std::span<const char* const> programs, bpf_object*& object) {
  bpf_object_open_opts options{};
  options.sz = sizeof(options);
  options.object_name = "forge";
  object = bpf_object__open_mem(kPrograms, kProgramsEnd - kPrograms, &options);
  if (object == nullptr) return -errno;
  bpf_map* const constants = bpf_object__find_map_by_name(object, ".rodata");
  if (const int error = bpf_map__set_initial_value(constants, &settings, sizeof(settings)))
    return error;
  for (const auto& [map, entries] : sizes)
    bpf_map__set_max_entries(bpf_object__find_map_by_name(object, map), entries);
  for (bpf_program* program = nullptr; (program = bpf_object__next_program(object, program));) {
    const std::string_view name = bpf_program__name(program);
    bpf_program__set_autoload(program, std::ranges::count(programs, name) > 0);
  }
  return bpf_object__load(object);
}

int load_programs(const bpf_settings& settings, std::span<const LibbpfModule::MapSize> sizes,
                  std::span<const char* const> programs, bpf_object*& object, std::span<char> log) {
  first_warning = log;
  libbpf_set_print(keep_first_warning);
  const int result = open_and_load(settings, sizes, programs, object);
  first_warning = {};
  return result;
}

int find_program(const bpf_object* object, const char* name) {
  return bpf_program__fd(bpf_object__find_program_by_name(object, name));
}

int attach_program(int program) { return bpf_raw_tracepoint_open(nullptr, program); }

int run_program(int program, std::uint64_t argument, int cpu) {
  bpf_test_run_opts options{};
  options.sz = sizeof(options);
  options.ctx_in = &argument;
  options.ctx_size_in = sizeof(argument);
  options.flags = cpu >= 0 ? BPF_F_TEST_RUN_ON_CPU : 0;
  options.cpu = std::max(cpu, 0);
  const int error = bpf_prog_test_run_opts(program, &options);
  return error != 0 ? error : static_cast<int>(options.retval);
}

int update_entry(int map, const void* key, const void* value) {
  return bpf_map_update_elem(map, key, value, BPF_ANY);
}

int read_entries(int map, bool remove, std::uint32_t& position, void* keys, void* values,
                 std::uint32_t& count) {
  const auto read = remove ? bpf_map_lookup_and_delete_batch : bpf_map_lookup_batch;
  return read(map, &position, &position, keys, values, &count, nullptr);
}

ring_buffer* open_two_rings(std::array<int, 2> maps, LibbpfModule::TakeRecord take, void* context) {
  ring_buffer* const rings = ring_buffer__new(maps[0], take, context, nullptr);
  const int error = rings != nullptr ? ring_buffer__add(rings, maps[1], take, context) : 0;
  if (error == 0) return rings;
  ring_buffer__free(rings);
  errno = -error;
  return nullptr;
}

constexpr LibbpfModule kLibbpfModule{
    load_programs,       bpf_object__close,    bpf_object__find_map_fd_by_name,
    find_program,        attach_program,       run_program,
    bpf_map_lookup_elem, update_entry,         read_entries,
    open_two_rings,      ring_buffer__consume, ring_buffer__free};

}  // namespace

FORGE_STAT_EXPORT_MODULE(kLibbpfModule);

}  // namespace forge_stat::collect
