#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <span>

#include "base/fd.hpp"
#include "kernel/process_state.hpp"
#include "kernel/usage.hpp"

namespace forge_stat::kernel {

// Starts a child, and collects it and the orphans among its descendants.
//
// An orphan does not show whose it was. So if we have other children already, inherited through
// exec or left by an earlier run, a proxy process becomes the child's parent and adopts for us.
class Reaper {
 public:
  // `start` makes the child and returns its id, or -1. It may run in the proxy, which then closes
  // `ours`. Throws Error.
  Reaper(const std::function<pid_t()>& start, std::span<const int> ours, bool by_proxy);
  Reaper(const Reaper&) = delete;
  Reaper& operator=(const Reaper&) = delete;
  ~Reaper();

  // Collects any children that have ended, and tells whether others remain.
  static bool has_other_children();

  [[nodiscard]] pid_t child() const { return state_.child; }
  // The process whose children are the child and its orphans, and nothing else.
  [[nodiscard]] pid_t parent() const;

  // Whether the child has ended. It stays in /proc until reap(). Orphans are collected on the way.
  bool ended();
  void wait_until_ended() { ask(Request::wait); }
  void reap() { ask(Request::reap); }

  // As a shell gives it, once the child is reaped.
  [[nodiscard]] std::optional<int> status() const { return state_.status; }
  [[nodiscard]] const Usage& reaped() const { return state_.reaped; }
  [[nodiscard]] bool any_unreaped() const { return state_.any_unreaped; }

 private:
  enum class Request : char { look, wait, reap };

  // The proxy answers each request with a copy of this.
  struct State {
    pid_t child = -1;
    int error = 0;
    bool ended = false;
    bool any_unreaped = true;
    std::optional<int> status;
    Usage reaped;

    void serve(Request request);
    pid_t collect(pid_t pid);
  };

  [[noreturn]] void be_proxy(const Fd& socket, pid_t supervisor);
  void ask(Request request);
  void receive();

  State state_;
  pid_t proxy_ = -1;
  Fd socket_;
  std::optional<SubreaperPause> others_orphans_are_not_ours_;
};

}  // namespace forge_stat::kernel
