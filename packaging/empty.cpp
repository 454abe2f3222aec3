// Only changes the number of sources. The root meson.build says why.
