// TIC, TOC and the other macros. docs/instrumenting.md is their manual.
#pragma once

#include <cutictoc/detail/handles.hpp>

#ifndef CUTICTOC_DISABLE

#include <cutictoc/detail/calls.hpp>

#ifdef __CUDACC_RTC__
#define CUTICTOC_DETAIL_SERIAL __LINE__
#define CUTICTOC_DETAIL_QUIET(...) __VA_ARGS__
#else
#define CUTICTOC_DETAIL_SERIAL __COUNTER__
#define CUTICTOC_DETAIL_QUIET(...)                                                                               \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")                                  \
      _Pragma("GCC diagnostic ignored \"-Wunused-value\"") _Pragma("GCC diagnostic ignored \"-Wuninitialized\"") \
          __VA_ARGS__ _Pragma("GCC diagnostic pop")
#endif
#define CUTICTOC_DETAIL_PASTE(a, b) CUTICTOC_DETAIL_PASTE_NOW(a, b)
#define CUTICTOC_DETAIL_PASTE_NOW(a, b) a##b
#define CUTICTOC_DETAIL_FIRST(first, ...) first

#define CUTICTOC_DETAIL_FUNCTION \
  (::cutictoc::detail::function_name{__builtin_FUNCTION(), __PRETTY_FUNCTION__, sizeof __PRETTY_FUNCTION__ - 1})

#define CUTICTOC_DETAIL_SITE(variable, kind, text, stop)                                                    \
  static constexpr ::cutictoc::detail::site variable(::cutictoc::detail::use::kind, {text, stop}, __FILE__, \
                                                     CUTICTOC_DETAIL_FUNCTION, __LINE__)

#define CUTICTOC_DETAIL_REGION(text, where) \
  (::cutictoc::detail::region_id{where, ::cutictoc::detail::constant<::cutictoc::detail::name_in(text, ',').hash()>})

#define CUTICTOC_DETAIL_QUOTE(...) CUTICTOC_DETAIL_QUOTE_NOW(__VA_ARGS__)
#define CUTICTOC_DETAIL_QUOTE_NOW(...) #__VA_ARGS__
#define CUTICTOC_DETAIL_IS_ON(text)                                           \
  ::cutictoc::detail::constant<!::cutictoc::detail::name_in(text, ',').is_in( \
      CUTICTOC_DETAIL_QUOTE(CUTICTOC_DISABLE_REGIONS))>

#ifdef CUTICTOC_OPEN_REGIONS
#define CUTICTOC_DETAIL_OPENING(text)                     \
  CUTICTOC_DETAIL_SITE(cutictoc_site, region, text, ','); \
  ::cutictoc::detail::access::opening(cutictoc_cursor(), CUTICTOC_DETAIL_REGION(text, &cutictoc_site));
#else
#define CUTICTOC_DETAIL_OPENING(text)
#endif

// A TIC must declare its variables the first time in a scope and reuse them later, with no initialiser for a goto
// to cross. The first time, `key` is an enum, and `key & (*f)(), key, timer, clock;` declares four variables.
// The variable `key` then hides the enum, so the next time the same tokens are an expression, which the goto skips.
#define CUTICTOC_DETAIL_TIC(text, key, serial, clock, ...)                                   \
  CUTICTOC_DETAIL_DECLARE(key, CUTICTOC_DETAIL_PASTE(key, _f), clock##_timer, clock,         \
                          CUTICTOC_DETAIL_PASTE(key, CUTICTOC_DETAIL_PASTE(_skip_, serial))) \
  do {                                                                                       \
    if (!CUTICTOC_DETAIL_IS_ON(text)) break;                                                 \
    CUTICTOC_DETAIL_OPENING(text)                                                            \
    ::cutictoc::detail::access::tic(cutictoc_cursor(), clock##_timer, clock, __VA_ARGS__);   \
  } while (false)
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names being declared.
#define CUTICTOC_DETAIL_DECLARE(key, f, timer, clock, skip)                                               \
  CUTICTOC_DETAIL_QUIET(enum key : ::cutictoc::detail::u64; if (::cutictoc::detail::mention()) goto skip; \
                        key & (*f)(), key, timer, clock; skip : (void)sizeof(::cutictoc::detail::mention(&key, &f));)
// NOLINTEND(bugprone-macro-parentheses)

// A statement that makes a site, and hands it to a function of `access`.
#define CUTICTOC_DETAIL_AT_SITE(kind, text, function, ...)                                                         \
  do {                                                                                                             \
    if (!CUTICTOC_DETAIL_IS_ON(text)) break;                                                                       \
    CUTICTOC_DETAIL_SITE(cutictoc_site, kind, text, ',');                                                          \
    CUTICTOC_DETAIL_ACCESS function(cutictoc_cursor(), CUTICTOC_DETAIL_REGION(text, &cutictoc_site), __VA_ARGS__); \
  } while (false)
#define CUTICTOC_DETAIL_ACCESS(...) ::cutictoc::detail::access::__VA_ARGS__

#define CUTICTOC_DETAIL_TOC(text, serial, clock, ...) \
  CUTICTOC_DETAIL_AT_SITE(region, text, (toc<serial, false>), clock, clock##_timer, __VA_ARGS__)
#define CUTICTOC_DETAIL_MARK(text, serial, name, ...) \
  CUTICTOC_DETAIL_AT_SITE(mark, text, (toc<serial, true>), 0, 0, __VA_ARGS__)
#define CUTICTOC_DETAIL_LAP(text, serial, name, ...) CUTICTOC_DETAIL_AT_SITE(region, text, (lap<serial>), __VA_ARGS__)

#define CUTICTOC_DETAIL_OPEN(text, where, ...)                                                                  \
  (CUTICTOC_DETAIL_IS_ON(text)                                                                                  \
       ? ::cutictoc::detail::access::start(cutictoc_cursor(), CUTICTOC_DETAIL_REGION(text, where), __VA_ARGS__) \
       : ::cutictoc::token())

#define CUTICTOC_DETAIL_SCOPE(text, serial, name, ...)                                    \
  CUTICTOC_DETAIL_SITE(CUTICTOC_DETAIL_PASTE(cutictoc_site_, serial), region, text, ','); \
  const ::cutictoc::detail::scope<serial> CUTICTOC_DETAIL_PASTE(cutictoc_scope_, serial)( \
      (cutictoc_cursor()), CUTICTOC_DETAIL_OPEN(text, &CUTICTOC_DETAIL_PASTE(cutictoc_site_, serial), __VA_ARGS__))

#ifdef __CUDACC_RTC__  // NVRTC has no statement expressions. A lambda serves, but hides the function's name.
#define CUTICTOC_DETAIL_TOKEN_SITE(text)                   \
  [] {                                                     \
    CUTICTOC_DETAIL_SITE(cutictoc_site, token, text, ','); \
    return &cutictoc_site;                                 \
  }()
#else
// In a template, nvcc refuses a static variable that stands directly in a statement expression.
#define CUTICTOC_DETAIL_TOKEN_SITE(text)                                                                             \
  __extension__({                                                                                                    \
    constexpr const char* cutictoc_plain = __builtin_FUNCTION();                                                     \
    constexpr const char* cutictoc_full = __PRETTY_FUNCTION__;                                                       \
    constexpr unsigned cutictoc_size = sizeof __PRETTY_FUNCTION__ - 1;                                               \
    [] {                                                                                                             \
      static constexpr ::cutictoc::detail::site cutictoc_site(::cutictoc::detail::use::token, {text, ','}, __FILE__, \
                                                              {cutictoc_plain, cutictoc_full, cutictoc_size},        \
                                                              __LINE__);                                             \
      return &cutictoc_site;                                                                                         \
    }();                                                                                                             \
  })
#endif
#define CUTICTOC_DETAIL_START(text, name, ...) CUTICTOC_DETAIL_OPEN(text, CUTICTOC_DETAIL_TOKEN_SITE(text), __VA_ARGS__)
#define CUTICTOC_END(...) ::cutictoc::detail::access::end<CUTICTOC_DETAIL_SERIAL>(cutictoc_cursor(), __VA_ARGS__)

#define CUTICTOC_DETAIL_KERNEL(condition, role, ...)                                                    \
  CUTICTOC_DETAIL_QUIET(                                                                                \
      CUTICTOC_DETAIL_SITE(cutictoc_kernel, cursor, "" role, 0);                                        \
      ::cutictoc::detail::warp_writer cutictoc_writer(&cutictoc_kernel, static_cast<bool>(condition));) \
  CUTICTOC_USE(::cutictoc::detail::access::handle(cutictoc_writer))

#define CUTICTOC_CURSOR() ::cutictoc::cursor(cutictoc_cursor())
#define CUTICTOC_USE(...) \
  CUTICTOC_DETAIL_QUIET(const ::cutictoc::cursor cutictoc_cursor = (__VA_ARGS__);)(void) cutictoc_cursor

#else  // CUTICTOC_DISABLE: the arguments are mentioned, so that no variable becomes unused, and never evaluated.

#define CUTICTOC_DETAIL_IGNORE(...) (void)(false && ::cutictoc::detail::mention(__VA_ARGS__))
#define CUTICTOC_DETAIL_TIC(text, key, serial, clock, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_TOC(text, serial, clock, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_MARK(text, serial, name, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_SCOPE(text, serial, name, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_LAP(text, serial, name, ...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_START(text, name, ...) (CUTICTOC_DETAIL_IGNORE(__VA_ARGS__), ::cutictoc::token())
#define CUTICTOC_END(...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)
#define CUTICTOC_DETAIL_KERNEL(condition, role, ...) CUTICTOC_DETAIL_IGNORE(static_cast<bool>(condition))
#define CUTICTOC_CURSOR() ::cutictoc::cursor()
#define CUTICTOC_USE(...) CUTICTOC_DETAIL_IGNORE(__VA_ARGS__)

#endif

// # and ## act here, in the outermost macro, so that a name which is itself a macro is never expanded. The pasted
// prefixes are what a compiler shows for a name that is no identifier, and for a TOC with no TIC. Only `u8` and
// its like can be pasted to a quoted name too.
#define CUTICTOC_TIC(...)                                                                                            \
  CUTICTOC_DETAIL_TIC(#__VA_ARGS__, CUTICTOC_DETAIL_FIRST(cutictoc_write_the_name_as_an_identifier_##__VA_ARGS__, ), \
                      CUTICTOC_DETAIL_SERIAL, cutictoc_TIC_of_##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_TOC(...)                                                                  \
  CUTICTOC_DETAIL_TOC(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, cutictoc_TIC_of_##__VA_ARGS__, \
                      ::cutictoc::detail::no_more{})
#define CUTICTOC_MARK(...) \
  CUTICTOC_DETAIL_MARK(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_LAP(...) \
  CUTICTOC_DETAIL_LAP(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_SCOPE(...) \
  CUTICTOC_DETAIL_SCOPE(#__VA_ARGS__, CUTICTOC_DETAIL_SERIAL, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_START(...) CUTICTOC_DETAIL_START(#__VA_ARGS__, u8##__VA_ARGS__, ::cutictoc::detail::no_more{})
#define CUTICTOC_KERNEL(...) CUTICTOC_DETAIL_KERNEL(true, __VA_ARGS__, )
#define CUTICTOC_KERNEL_IF(...) CUTICTOC_DETAIL_KERNEL(__VA_ARGS__, , )
#define CUTICTOC_BARE() CUTICTOC_USE(::cutictoc::cursor())

#ifndef CUTICTOC_NO_SHORT_NAMES
#define TIC CUTICTOC_TIC
#define TOC CUTICTOC_TOC
#define TICTOC_MARK CUTICTOC_MARK
#define TICTOC_LAP CUTICTOC_LAP
#define TICTOC_SCOPE CUTICTOC_SCOPE
#define TICTOC_START CUTICTOC_START
#define TICTOC_END CUTICTOC_END
#define TICTOC_KERNEL CUTICTOC_KERNEL
#define TICTOC_KERNEL_IF CUTICTOC_KERNEL_IF
#define TICTOC_CURSOR CUTICTOC_CURSOR
#define TICTOC_USE CUTICTOC_USE
#define TICTOC_BARE CUTICTOC_BARE
#endif
