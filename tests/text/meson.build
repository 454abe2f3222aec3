# The fuzz targets are among the suites, which keeps them compiling and their seeds valid.
text_tests = files(
  '../fuzz/entry.cpp',
  '../fuzz/targets.cpp',
  'fuzz_seeds.cpp',
  'literals.cpp',
  'programs.cpp',
)
