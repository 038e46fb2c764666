// Counts another process, and then every CPU, which takes privilege.

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <forge_stat/forge_stat.hpp>
#include <iostream>
#include <system_error>
#include <thread>

#include "work.hpp"

namespace {

// A child process that touches 500 pages whenever it is asked to.
class Server {
 public:
  Server() {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) fail("socketpair");
    pid_ = fork();
    if (pid_ < 0) fail("fork");
    socket_ = ends[pid_ == 0 ? 0 : 1];
    close(ends[pid_ == 0 ? 1 : 0]);
    if (pid_ == 0) serve();
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    close(socket_);
    waitpid(pid_, nullptr, 0);
  }

  [[nodiscard]] int pid() const { return pid_; }

  void request() const {
    char byte = 0;
    if (write(socket_, &byte, 1) != 1 || read(socket_, &byte, 1) != 1) fail("request");
  }

 private:
  [[noreturn]] static void fail(const char* what) {
    throw std::system_error(errno, std::generic_category(), what);
  }

  [[noreturn]] void serve() const {
    for (char byte = 0; read(socket_, &byte, 1) == 1;) {
      touch_fresh_pages(500);
      if (write(socket_, &byte, 1) != 1) break;
    }
    _exit(0);
  }

  int pid_;
  int socket_;
};

void count_a_process() {
  const Server server;
  server.request();  // Two requests warm up the whole of its loop.
  server.request();
  forge_stat::Counters counters("page-faults", forge_stat::Target::process(server.pid()));
  std::cout << "One request to the server:\n" << counters.measure([&] { server.request(); });
}

void count_all_cpus() {
  forge_stat::Counters counters("cpu-clock,context-switches", forge_stat::Target::all_cpus());
  const auto wait = [] { std::this_thread::sleep_for(std::chrono::milliseconds(100)); };
  std::cout << "All CPUs for 100 ms:\n" << counters.measure(wait);
}

}  // namespace

int main() {
  for (const auto count : {count_a_process, count_all_cpus}) {
    try {
      count();
    } catch (const forge_stat::Error& error) {
      std::cout << "Left out: " << error.what() << '\n';
    }
  }
}
