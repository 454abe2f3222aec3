view_tests = files(
  'code.cpp',
  'graph.cpp',
  'inspect.cpp',
  'plot.cpp',
  'print.cpp',
  'progress.cpp',
  'tensors.cpp',
  'trace.cpp',
)
