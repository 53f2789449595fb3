// Places where a profiler's macros tend to break or warn. Builds with nvcc, and as plain C++.
#include <cstdio>
#include <cutictoc/cutictoc.cuh>

#ifdef __CUDACC__
#define ANYWHERE __host__ __device__
#else
#define ANYWHERE
#endif

ANYWHERE int same_name_again(int x) {
  TICTOC_KERNEL();
  TIC(wait);
  x += 1;
  TOC(wait);
  TIC(wait);
  {
    TIC(wait);
    TICTOC_SCOPE(wait);
    TICTOC_SCOPE(wait);
    x *= 3;
    TOC(wait);
  }
  TOC(wait);
  return x;
}

ANYWHERE int overlapping(int x) {
  TIC(a);
  TIC(b);
  TOC(a);
  if (x > 0)
    TOC(b);
  else
    TICTOC_MARK(b);
  return x;
}

ANYWHERE int goto_across(int x) {
  TICTOC_KERNEL();
  if (x < 0) goto done;
  TIC(work);
  x *= 2;
  TOC(work);
done:
  return x;
}

ANYWHERE int case_across(int x) {
  switch (x) {
    case 0:
      TIC(first);
      x += 5;
      TOC(first);
      break;
    case 1:
      TIC(first);
      TIC(second);
      x += 7;
      TOC(second);
      TOC(first);
      break;
    default:
      break;
  }
  return x;
}

#define BLOCK 64
#define PAIR 1, 2

ANYWHERE int macros_and_keywords_as_names(int x) {
  TICTOC_KERNEL();
  TICTOC_SCOPE(BLOCK);
  TIC(BLOCK);
  TIC(PAIR);
  TIC(for);
  TIC(x);
  cutictoc::token t = TICTOC_START(return);
  TICTOC_MARK(BLOCK);
  TICTOC_MARK(PAIR, cutictoc::value(BLOCK));
  TICTOC_SCOPE(PAIR);
  cutictoc::token pair = TICTOC_START(PAIR);
  TICTOC_END(pair);
  TICTOC_MARK("in quotes, too");
  TICTOC_END(t);
  TOC(x);
  TOC(for);
  TOC(PAIR);
  TOC(BLOCK);
  return x;
}

ANYWHERE int lambdas(int x) {
  TICTOC_KERNEL();
  const auto by_reference = [&] {
    TIC(a);
    ++x;
    TOC(a);
  };
  const auto generic_by_value = [=](auto y) {
    TICTOC_SCOPE(b);
    return x + y;
  };
  const auto capturing_nothing = [](int y) {
    TICTOC_BARE();
    TIC(c);
    y *= 2;
    TOC(c);
    return y;
  };
  by_reference();
  return generic_by_value(capturing_nothing(x));
}

ANYWHERE int token_under_separate_ifs(int x, bool first, bool second) {
  TICTOC_KERNEL();
  cutictoc::token copy;
  if (first) copy = TICTOC_START(copy);
  x *= x;
  if (second) TICTOC_END(copy);
  return x;
}

// With the probes disabled these variables have no other use.
ANYWHERE void arguments_only_for_probes(int tile, bool chosen, cutictoc::cursor cursor) {
  {
    TICTOC_USE(cursor);
    TICTOC_MARK(tile, cutictoc::value(tile));
  }
  TICTOC_KERNEL_IF(chosen, "role");
  int expert;
  expert = tile / 2;
  TICTOC_MARK(expert, cutictoc::value(expert));
  const cutictoc::cursor mine = TICTOC_CURSOR();
  {
    TICTOC_USE(mine);
    TICTOC_MARK(inner);
  }
}

ANYWHERE void cursor_never_used() { TICTOC_KERNEL(); }

template <class T>
ANYWHERE T tied(T x) {
  TIC(any, cutictoc::tie(x));
  TOC(any, cutictoc::value(1), cutictoc::tie(x));
  cutictoc::token in_template = TICTOC_START(any);
  TICTOC_END(in_template);
  return x;
}

struct fragment {
  float x[4];
};

ANYWHERE int all(int x, const int* __restrict__ pointer) {
  TICTOC_KERNEL();
  float accumulators[2][2] = {};
  TIC(several, cutictoc::tie(pointer, accumulators));
  x += *pointer + static_cast<int>(accumulators[1][1]);
  TOC(several, cutictoc::tie(x, accumulators));
  arguments_only_for_probes(x, x > 2, TICTOC_CURSOR());
  cursor_never_used();
  x += tied('a') + tied(true) + static_cast<int>(tied(1.0) + tied(fragment{}).x[0]) + *tied(&x);
  x = same_name_again(overlapping(goto_across(case_across(macros_and_keywords_as_names(lambdas(x))))));
  return token_under_separate_ifs(x, x > 1, x > 3);
}

#ifdef __CUDACC__
__global__ void kernel(int* data) {
  TICTOC_KERNEL();
  TICTOC_SCOPE(device_only);
  data[0] = all(data[0], data + 1);
}
#endif

// With no profiler alive this needs no library, and computes what it would without the macros.
int main() {
  TICTOC_KERNEL("main");
  TICTOC_SCOPE(host_only);
  const int one = 1;
  std::printf("%d\n", all(1, &one));
}
