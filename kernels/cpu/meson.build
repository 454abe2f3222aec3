layers += {'cpu': files(
  'backend.cpp',
  'contraction/blocks.cpp',
  'contraction/complex.cpp',
  'contraction/contraction.cpp',
  'contraction/lane_layout.cpp',
  'contraction/lanes.cpp',
  'contraction/method.cpp',
  'contraction/reordering.cpp',
  'contraction/walk.cpp',
  'contraction/weights.cpp',
  'dispatch.cpp',
  'execute/assembled_loop.cpp',
  'execute/block_views.cpp',
  'execute/boxes.cpp',
  'execute/choice.cpp',
  'execute/copy.cpp',
  'execute/in_order.cpp',
  'execute/loop_gathering.cpp',
  'execute/narrowing.cpp',
  'execute/pointwise.cpp',
  'execute/product.cpp',
  'execute/reduction.cpp',
  'execute/region.cpp',
  'execute/scalars.cpp',
  'execute/scan.cpp',
  'execute/tile_compiler.cpp',
  'execute/tile_folder.cpp',
  'execute/tile_grid.cpp',
  'execute/tile_program.cpp',
  'execute/tile_slots.cpp',
  'execute/tuple_tiles.cpp',
  'execute/unrolling.cpp',
  'library/calls.cpp',
  'library/factorisations.cpp',
  'library/fourier.cpp',
  'library/solvers.cpp',
  'library/sorting.cpp',
  'library/triangles.cpp',
  'threads/cores.cpp',
  'threads/quota.cpp',
  'threads/team.cpp',
  'threads/waiter.cpp',
)}

# The same sources are built for each instruction set. Its flags name its namespace.
isa_sources = files(
  'isa/copies.cpp',
  'isa/dots.cpp',
  'isa/folds.cpp',
  'isa/fourier.cpp',
  'isa/register_loops.cpp',
  'isa/matrix.cpp',
  'isa/pointwise.cpp',
  'isa/powers.cpp',
  'isa/searches.cpp',
  'isa/special_loops.cpp',
  'isa/transfers.cpp',
  'isa/tuples.cpp',
  'isa/weights.cpp',
  'isa/word_products.cpp',
)
plain_sources = files('plain/pointwise.cpp', 'plain/scans.cpp', 'plain/transfers.cpp')

isa_flags = [['baseline', []]]
if host_machine.cpu_family() == 'x86_64'
  avx2_flags = ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mf16c', '-maes', '-mpclmul']
  # The -mno flags undo any -march in CXXFLAGS.
  isa_flags = [
    ['baseline', ['-mno-avx']],
    ['avx2', avx2_flags + ['-mno-avx512f']],
  ]
  if get_option('avx512')
    isa_flags += [['avx512', avx2_flags + ['-mavx512f', '-mavx512cd', '-mavx512vl', '-mavx512dq', '-mavx512bw']]]
  endif
endif

# These two change no result, and let square roots and selections vectorise.
kernel_flags = library_flags + ['-fno-math-errno', '-fno-trapping-math']
if meson.get_compiler('cpp').get_id() == 'gcc'
  # At -O2, GCC otherwise vectorises only the loops that need no tail.
  kernel_flags += ['-fvect-cost-model=dynamic', '--param=vect-epilogues-nomask=0']
  # It would also put a bundle's interleaved chains back one after another.
  kernel_flags += '-fno-tree-ter'
endif

if get_option('b_sanitize').contains('undefined')
  # UBSan's checks in these unrolled loops take many minutes to compile. ASan still covers them.
  kernel_flags += '-fno-sanitize=undefined'
  # ASan's checks compile in three fifths of the time as calls.
  kernel_flags += cpp.get_supported_arguments('-fsanitize-address-outline-instrumentation')
endif

cpu_kernel_libraries = []
foreach isa : isa_flags
  # Sanitized kernels take minutes to optimise, and hardly any x86 processor picks the baseline ones.
  is_spare = get_option('b_sanitize') != 'none' and isa[0] == 'baseline' and isa_flags.length() > 1
  cpu_kernel_libraries += static_library(
    'weft_' + isa[0],
    isa_sources + (isa[0] == 'baseline' ? plain_sources : []),
    cpp_args: kernel_flags + isa[1],
    include_directories: [weft_includes, private_includes],
    dependencies: [hwy, boost],
    override_options: [is_spare ? 'optimization=0' : 'optimization=2', 'debug=false'],
    pic: true,
  )
endforeach
