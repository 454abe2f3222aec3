view_tests = files(
  'allocation.cpp',
  'code.cpp',
  'depth.cpp',
  'graph.cpp',
  'inspect.cpp',
  'plot.cpp',
  'print.cpp',
  'progress.cpp',
  'tensors.cpp',
  'threads.cpp',
  'trace.cpp',
)
