layers += {'transform': files(
  'derivatives.cpp',
  'softmax_rule.cpp',
  'vjp.cpp',
)}
