layers += {'transform': files(
  'derivatives.cpp',
  'fold_rule.cpp',
  'softmax_rule.cpp',
  'vjp.cpp',
)}
