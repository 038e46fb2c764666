foreach(layer base kernel events result count api check analysis report cli shim)
  add_subdirectory(${layer})
endforeach()
