#pragma once

#include <pthread.h>

#include <cerrno>

namespace forge_stat::markers {

// While it lives the thread cannot be cancelled, which would unwind through code that must not
// throw. It also gives the caller its errno back.
class CallerState {
 public:
  CallerState() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  CallerState(const CallerState&) = delete;
  CallerState& operator=(const CallerState&) = delete;
  ~CallerState() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

}  // namespace forge_stat::markers
