text_tests = files('literals.cpp')
