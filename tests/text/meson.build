text_tests = []
