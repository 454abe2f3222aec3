layers += {'transform': files(
  'batch.cpp',
  'derivatives.cpp',
  'fold_rule.cpp',
  'softmax_rule.cpp',
  'vjp.cpp',
)}
