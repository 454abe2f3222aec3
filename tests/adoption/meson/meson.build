# A parent whose settings are all wrong for Weft, which must keep to its own.
project(
  'train',
  'cpp',
  default_options: ['buildtype=debug', 'cpp_std=c++17', 'cpp_rtti=false', 'warning_level=3', 'werror=true'],
)
add_global_arguments('-ffast-math', language: 'cpp')

executable('train', 'train.cpp', dependencies: dependency('weft'), override_options: 'cpp_std=c++20')
