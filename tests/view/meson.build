view_tests = files(
  'inspect.cpp',
  'plot.cpp',
  'print.cpp',
  'progress.cpp',
  'trace.cpp',
)
