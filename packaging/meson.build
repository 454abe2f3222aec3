install_subdir('../include/weft', install_dir: get_option('includedir'))

import('pkgconfig').generate(
  weft_library,
  description: 'A C++20 tensor language: checked specs, gradients and fused kernels',
  requires: fmt,
)

# Meson's cmake module would need CMake itself, and writes no imported targets.
cmake_folder = get_option('libdir') / 'cmake/weft'
# The package finds the headers by their place relative to the library, so a prefix can move.
cmake_includes = get_option('prefix') / get_option('includedir')
if not get_option('includedir').startswith('/') and not get_option('libdir').startswith('/')
  cmake_includes = '${_weft_libdir}'
  foreach folder : get_option('libdir').split('/')
    cmake_includes += '/..'
  endforeach
  cmake_includes += '/' + get_option('includedir')
endif

cmake_values = {
  'VERSION': meson.project_version(),
  'MAJOR': version_parts[0],
  'KIND': get_option('default_library'),
  'INCLUDES': cmake_includes,
  'OPENMP': openmp_runtime_flag,
}
foreach name : ['weft-config.cmake', 'weft-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: cmake_values, install_dir: cmake_folder)
endforeach
