/* Preloaded, it makes the kernel look like WSL's. */
#include <sys/utsname.h>

int uname(struct utsname* name) {
  *name = (struct utsname){.sysname = "Linux", .release = "5.15.167.4-microsoft-standard-WSL2"};
  return 0;
}
