# The installed command finds the library by its place relative to its own, so a prefix can move.
command_rpath = get_option('prefix') / get_option('libdir')
if not get_option('bindir').startswith('/') and not get_option('libdir').startswith('/')
  command_rpath = '$ORIGIN'
  foreach folder : get_option('bindir').split('/')
    command_rpath = command_rpath / '..'
  endforeach
  command_rpath = command_rpath / get_option('libdir')
endif

# The work is all in the library, and CLI11 compiles several times faster unoptimised.
executable(
  'weft',
  files('check.cpp', 'eval.cpp', 'main.cpp', 'show.cpp', 'spec_words.cpp'),
  cpp_args: '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [weft_insides, dependency('CLI11', version: '>= 2.1')],
  override_options: ['optimization=0'],
  install: true,
  install_rpath: command_rpath,
)
