// volk's definitions. Like all that is not marked STREW_API, they are hidden from other libraries.
#define VOLK_IMPLEMENTATION
#include <volk.h>
