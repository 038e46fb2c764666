foreach(layer base kernel events result count check analysis report cli shim)
  add_subdirectory(${layer})
endforeach()
