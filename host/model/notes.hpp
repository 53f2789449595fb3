// Looks notes up, and keeps a list of notes free of repeats.
#pragma once

#include <algorithm>
#include <cutictoc/capture_info.hpp>
#include <string_view>
#include <utility>
#include <vector>

namespace cutictoc::detail {

/// Two notes are the same note if their keys are equal. The key refers to the note's strings.
using note_key = std::pair<std::string_view, std::string_view>;

inline note_key key_of(const note& source) { return {source.code, source.text}; }

inline bool has_note(const std::vector<note>& notes, const note& wanted) {
  return std::any_of(notes.begin(), notes.end(), [&](const note& each) { return key_of(each) == key_of(wanted); });
}

inline void add_note_once(std::vector<note>& notes, note added) {
  if (!has_note(notes, added)) notes.push_back(std::move(added));
}

inline std::size_t count_notes(const std::vector<note>& notes, std::string_view code) {
  return std::count_if(notes.begin(), notes.end(), [&](const note& each) { return each.code == code; });
}

}  // namespace cutictoc::detail
