// A collect's input as a file, so that rings recorded on a GPU can be decoded where there is none. It holds the
// structs as they lie in memory: after a change to them, record it again with tools/bench/record_rings.cu.
#pragma once

#include <algorithm>
#include <cstring>
#include <fstream>
#include <stdexcept>

#include "host/decode/decoded.hpp"

struct raw_file {
  struct located_site {
    cutictoc::detail::u64 address;
    char bytes[sizeof(cutictoc::detail::site)];
  };

  std::vector<cutictoc::detail::raw_facts> facts;
  std::vector<cutictoc::detail::slot> slots;
  std::vector<cutictoc::detail::ring_run> runs;
  std::vector<cutictoc::detail::row_key> keys;
  std::vector<located_site> sites;
  std::vector<double> truth;  ///< What the kernel measured itself.

  cutictoc::detail::raw_rings as_raw() {
    cutictoc::detail::raw_rings raw;
    raw.facts = facts.at(0);
    raw.slots = {slots.data(), slots.size()};
    raw.runs = runs;
    raw.keys = keys;
    return raw;
  }

  [[nodiscard]] cutictoc::detail::site_directory::reader site_reader() const {
    return [this](cutictoc::detail::u64 address, cutictoc::detail::site& into) {
      const auto found =
          std::find_if(sites.begin(), sites.end(), [&](const located_site& s) { return s.address == address; });
      if (found != sites.end()) std::memcpy(&into, found->bytes, sizeof into);
      into.full_name = nullptr;  // It pointed into the process that recorded.
      return found != sites.end();
    };
  }

  template <class F>
  void each_part(F f) {
    f(facts), f(slots), f(runs), f(keys), f(sites), f(truth);
  }

  void write(const std::filesystem::path& path) {
    std::ofstream out;
    out.exceptions(std::ios::failbit | std::ios::badbit);
    out.open(path, std::ios::binary);
    each_part([&](const auto& part) {
      const auto bytes = static_cast<std::streamsize>(part.size() * sizeof part[0]);
      out.write(reinterpret_cast<const char*>(&bytes), sizeof bytes)
          .write(reinterpret_cast<const char*>(part.data()), bytes);
    });
  }

  void read(const std::filesystem::path& path) {
    std::ifstream in;
    in.exceptions(std::ios::failbit | std::ios::badbit);
    in.open(path, std::ios::binary);
    each_part([&](auto& part) {
      std::streamsize bytes = 0;
      in.read(reinterpret_cast<char*>(&bytes), sizeof bytes);
      if (bytes % sizeof part[0] != 0) throw std::runtime_error(path.string() + " has another layout; record it again");
      part.resize(bytes / sizeof part[0]);
      in.read(reinterpret_cast<char*>(part.data()), bytes);
    });
  }
};
