# Writes OUTPUT, which is in GLSL what HEADERS declare in C++, and the enums of ENUM_HEADERS.
#
#   enum class Access : u8 { Aligned }   const uint kAligned = 0; as an argument it must be a u32
#   inline constexpr int kPiece = 64;    const int kPiece = 64;
#   a struct of arguments                the same struct, whose std430 layout is C's. It holds
#                                        numbers of 4 or 8 bytes, Flags, pointers and such structs
#   a kernel's declaration               its specialisation constants and `args`, in the module that
#                                        is built with STREW_KERNEL_<name>
#
# A struct named <Something>Constants stands for its fields. `CommonConstants` precedes every
# kernel's own, from constant 1 on; constant 0 is the size of a workgroup.
cmake_minimum_required(VERSION 3.25)

# CMake splits lists at semicolons, so they become @ until the end.
function(read_code result paths)
  set(code "")
  foreach(path IN LISTS paths)
    file(READ "${path}" text)
    string(APPEND code "${text}")
  endforeach()
  string(REGEX REPLACE "//[^\n]*" "" code "${code}")
  string(REPLACE ";" "@" code "${code}")
  set(${result} "${code}" PARENT_SCOPE)
endfunction()

function(translate_enum code)
  string(REGEX MATCH "class ([A-Za-z]+) : ([a-z0-9_]+) {(.*)}" _ "${code}")
  if(CMAKE_MATCH_2 STREQUAL "u32")
    string(APPEND glsl "#define ${CMAKE_MATCH_1} uint\n")
  endif()
  string(REGEX MATCHALL "[A-Za-z0-9]+" names "${CMAKE_MATCH_3}")
  foreach(name IN LISTS names)
    list(FIND names ${name} value)
    string(APPEND glsl "const uint k${name} = ${value}@\n")
  endforeach()
  return(PROPAGATE glsl)
endfunction()

function(translate_plainly code)
  if(code MATCHES " bool ")
    message(FATAL_ERROR "A bool has another size in GLSL, so use Flag in ${code}")
  endif()
  string(REGEX REPLACE "(const )?[A-Za-z0-9]+\\* " "int64_t " code "${code}")
  string(REGEX REPLACE " i(32|64) " " int\\1_t " code "${code}")
  string(REGEX REPLACE " u(32|64) " " uint\\1_t " code "${code}")
  string(REGEX REPLACE "alignas.[0-9]+. " "" code "${code}")
  string(REPLACE " Flag " " bool " code "${code}")
  string(REPLACE "inline constexpr" "const" code "${code}")
  string(APPEND glsl "${code}\n")
  return(PROPAGATE glsl)
endfunction()

# Sets constants_of_<struct> to a list of "<type> <name>".
function(list_constants struct code)
  set(constants_of_${struct} "")
  string(REGEX MATCHALL "[A-Za-z<>]+ [a-z0-9_]+@" fields "${code}")
  foreach(field IN LISTS fields)
    if(field MATCHES "Constant<([A-Za-z]+)> (.*)@")
      list(APPEND constants_of_${struct} "${CMAKE_MATCH_1} ${CMAKE_MATCH_2}")
    elseif(field MATCHES "^([A-Za-z]+Constants) ")
      list(APPEND constants_of_${struct} ${constants_of_${CMAKE_MATCH_1}})
    else()
      message(FATAL_ERROR "${struct} has a field that is no constant: ${field}")
    endif()
  endforeach()
  return(PROPAGATE constants_of_${struct})
endfunction()

# From index_type to kIndexType.
function(name_constant result field)
  set(${result} k)
  string(REPLACE "_" ";" words ${field})
  foreach(word IN LISTS words)
    string(REGEX MATCH "(.)(.*)" _ ${word})
    string(TOUPPER ${CMAKE_MATCH_1} initial)
    string(APPEND ${result} ${initial}${CMAKE_MATCH_2})
  endforeach()
  return(PROPAGATE ${result})
endfunction()

function(translate_kernel struct code)
  string(REGEX MATCH "\"([a-z_]+)\".*Arguments = ([A-Za-z]+)" _ "${code}")
  string(APPEND glsl "#ifdef STREW_KERNEL_${CMAKE_MATCH_1}\n"
    "layout(binding = 0, std430) uniform Arguments { ${CMAKE_MATCH_2} args@ }@\n")
  set(id 0)
  foreach(constant IN LISTS constants_of_CommonConstants constants_of_${struct})
    math(EXPR id "${id} + 1")
    string(REGEX MATCH "(.*) (.*)" _ "${constant}")
    set(type ${CMAKE_MATCH_1})
    name_constant(name ${CMAKE_MATCH_2})
    # Every pipeline sets them all. A default need only be a valid size for an array.
    if(type STREQUAL "bool")
      string(APPEND glsl "layout(constant_id = ${id}) const bool ${name} = false@\n")
    else()
      string(APPEND glsl "layout(constant_id = ${id}) const uint ${name} = 1@\n")
    endif()
  endforeach()
  string(APPEND glsl "#endif\n")
  return(PROPAGATE glsl)
endfunction()

set(glsl "")
read_code(code "${ENUM_HEADERS};${HEADERS}")
string(REGEX MATCHALL "enum class [^{@]*{[^}]*}" enums "${code}")
foreach(enum IN LISTS enums)
  translate_enum("${enum}")
endforeach()

read_code(code "${HEADERS}")
string(REGEX MATCHALL "inline constexpr [^@]*@|struct [^}]*}@" items "${code}")
set(kernels "")
foreach(item IN LISTS items)
  if(item MATCHES "^struct ([A-Za-z]+) .*(kName|Constant<)")
    list_constants(${CMAKE_MATCH_1} "${item}")
    list(APPEND kernels "${item}")
  else()
    translate_plainly("${item}")
  endif()
endforeach()
foreach(item IN LISTS kernels)
  if(item MATCHES "^struct ([A-Za-z]+) .*kName")
    translate_kernel(${CMAKE_MATCH_1} "${item}")
  endif()
endforeach()

string(REPLACE "@" ";" glsl "${glsl}")
file(WRITE "${OUTPUT}" "${glsl}")
