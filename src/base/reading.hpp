#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "forge_stat/error.hpp"

namespace forge_stat::inline base {

// Why something could not be read. The text is static, so that a failure allocates nothing.
struct Unreadable {
  const char* reason;
  bool gone = false;  // The task has exited and been reaped, which is no fault of the reading.
};

// A value, or the reason why there is none. It has no default to fall back on, because what could
// not be read must never pass for 0.
template <typename Value = std::monostate>
class [[nodiscard]] Reading {
 public:
  Reading() = default;
  Reading(Value value) : state_(std::move(value)) {}
  Reading(Unreadable failure) : state_(failure) {}

  explicit operator bool() const { return state_.index() == 0; }
  const Value& operator*() const { return std::get<Value>(state_); }
  const Value* operator->() const { return &**this; }

  [[nodiscard]] Unreadable failure() const { return std::get<Unreadable>(state_); }
  [[nodiscard]] bool gone() const { return !*this && failure().gone; }
  // There is something to read, but we could not.
  [[nodiscard]] bool failed() const { return !*this && !failure().gone; }
  void throw_if_failed(std::string_view operation) const {
    if (failed()) throw Error(std::string(operation) + ": " + failure().reason);
  }

 private:
  std::variant<Value, Unreadable> state_;
};

}  // namespace forge_stat::inline base
