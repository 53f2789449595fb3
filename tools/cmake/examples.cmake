# Examples see only the public headers. Each checks its own result, so each is also a test.
cutictoc_programs(examples example kernels/examples examples cutictoc_warnings ${cutictoc_runtimes})

foreach(example IN LISTS examples)
  add_test(NAME ${example}
    COMMAND sh ${CMAKE_CURRENT_LIST_DIR}/run_example.sh $<TARGET_FILE:${example}>
    WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  set_tests_properties(${example} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120 RESOURCE_LOCK gpu)
endforeach()
