# Adds the back ends that need a vendor's headers. None needs a library: drivers are loaded at run time.

set(NNC_DEPS "$ENV{NNC_DEPS}" CACHE PATH
    "Prefix that holds SPIRV-Tools, and the headers of Vulkan and wgpu-native")

function(nnc_header_is_recent result folder)
  file(STRINGS ${folder}/${header} lines REGEX ${needed} LIMIT_COUNT 1)
  if(NOT lines)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Adds the sources in `folder` if there is a `header` that is recent enough to mention `needed`.
function(nnc_add_backend folder header needed description)
  string(TOUPPER ${folder} api)
  find_path(NNC_${api}_INCLUDE ${header} HINTS ${NNC_DEPS}/include VALIDATOR nnc_header_is_recent
            DOC "The folder of ${header}, or OFF to leave the ${folder} back end out")
  if(NNC_${api}_INCLUDE)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(nnc-core PRIVATE ${sources})
    target_include_directories(nnc-core SYSTEM PRIVATE ${NNC_${api}_INCLUDE})
  else()
    message(NOTICE "nnc: leaving out the ${folder} back end, which needs ${header} from "
                   "${description}. Set NNC_${api}_INCLUDE to its folder.")
    if(NNC_${api}_INCLUDE MATCHES "NOTFOUND$")
      set_property(GLOBAL APPEND PROPERTY NNC_MISSING_HEADERS "${folder} (${header} from ${description})")
    endif()
    target_compile_definitions(nnc-core PRIVATE NNC_WITHOUT_${api})
  endif()
endfunction()

nnc_add_backend(vulkan vulkan/vulkan_core.h VK_KHR_cooperative_matrix "Vulkan 1.3.255 or later")
nnc_add_backend(opencl CL/cl.h CL_VERSION_1_2 "OpenCL 1.2 or later")
nnc_add_backend(webgpu wgpu.h WGPUStringView "wgpu-native 27")
