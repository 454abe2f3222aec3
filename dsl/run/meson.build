layers += {'run': files(
  'array_statements.cpp',
  'devices.cpp',
  'first_values.cpp',
  'host_executable.cpp',
  'inner_plans.cpp',
  'lengths.cpp',
  'placement.cpp',
  'ranks.cpp',
  'route.cpp',
  'routine.cpp',
  'statement_key.cpp',
  'tensor.cpp',
)}
