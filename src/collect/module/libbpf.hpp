#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "collect/programs/maps.h"

struct bpf_object;
struct ring_buffer;

namespace forge_stat::collect {

// Holds the BPF programs, and puts them into the kernel. Results below 0 are an errno.
struct LibbpfModule {
  static constexpr std::string_view kName = "libbpf";

  struct MapSize {
    const char* map;
    std::uint32_t entries;
  };
  using TakeRecord = int (*)(void* context, void* record, std::size_t bytes);

  // Loads the programs that are named. On failure `object` must still be closed, and `log` has the
  // start of libbpf's first warning.
  int (*load)(const bpf_settings& settings, std::span<const MapSize> sizes,
              std::span<const char* const> programs, bpf_object*& object, std::span<char> log);
  void (*close)(bpf_object* object);
  int (*map_fd)(const bpf_object* object, const char* name);
  int (*program_fd)(const bpf_object* object, const char* name);
  // The program stays attached until the descriptor that this returns is closed.
  int (*attach)(int program);
  // Returns the program's result. With a `cpu` of -1, it runs on the caller's.
  int (*run)(int program, std::uint64_t argument, int cpu);

  int (*look_up)(int map, const void* key, void* value);
  int (*update)(int map, const void* key, const void* value);
  // Reads up to `count` entries of a hash map, and sets `count`. `position` starts as 0. The last
  // call gives -ENOENT, perhaps with entries.
  int (*read_some)(int map, bool remove, std::uint32_t& position, void* keys, void* values,
                   std::uint32_t& count);

  // Reads two rings as one. Null, with errno set, on failure.
  ring_buffer* (*open_rings)(std::array<int, 2> maps, TakeRecord take, void* context);
  int (*consume)(ring_buffer* rings);
  void (*close_rings)(ring_buffer* rings);
};

}  // namespace forge_stat::collect
