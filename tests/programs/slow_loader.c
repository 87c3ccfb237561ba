/* For LD_AUDIT. It holds the loader up while the driver is listed but not yet relocated. */
#define _GNU_SOURCE
#include <link.h>
#include <string.h>
#include <unistd.h>

unsigned la_version(unsigned version) { return version; }

unsigned la_objopen(struct link_map* module, Lmid_t space, uintptr_t* cookie) {
  (void)space;
  (void)cookie;
  if (strstr(module->l_name, "libcuda.so") != NULL) usleep(300 * 1000);
  return 0;
}
