#include "trace/record.hpp"

namespace forge_stat::impl {

FieldValue Record::decode(const Field& field) const {
  return field.kind == Field::Kind::parsed && field.offset < parsed.size() ? parsed[field.offset]
                                                                           : FieldValue();
}

}  // namespace forge_stat::impl
