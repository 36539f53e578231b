target_sources(strew_objects PRIVATE absent.cpp)
