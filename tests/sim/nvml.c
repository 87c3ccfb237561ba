/* NVIDIA's management library, for one simulated GPU with no fan. */
#include <string.h>

enum { kNotFound = 6, kNotSupported = 3 };

static int answer(unsigned* result, unsigned value) {
  *result = value;
  return 0;
}

/* NOLINTBEGIN(misc-unused-parameters) */
int nvmlInit_v2(void) { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* busId, const char** device) {
  *device = "the GPU";
  return strcmp(busId, "0000:10:00.0") == 0 ? 0 : kNotFound;
}

int nvmlDeviceGetClockInfo(void* device, int clock, unsigned* megahertz) {
  return answer(megahertz, clock == 1 ? 1980 : 2619);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* device, unsigned long long* reasons) {
  *reasons = 0x24; /* The power cap, and one that CUPTI has no name for. */
  return 0;
}

int nvmlDeviceGetCurrPcieLinkGeneration(void* device, unsigned* value) { return answer(value, 5); }
int nvmlDeviceGetCurrPcieLinkWidth(void* device, unsigned* lanes) { return answer(lanes, 16); }
int nvmlDeviceGetTemperature(void* device, int sensor, unsigned* value) {
  return answer(value, 41);
}
int nvmlDeviceGetPowerUsage(void* device, unsigned* value) { return answer(value, 120000); }
int nvmlDeviceGetPowerManagementLimit(void* device, unsigned* value) {
  return answer(value, 700000);
}
int nvmlDeviceGetFanSpeed(void* device, const unsigned* percent) { return kNotSupported; }
/* NOLINTEND(misc-unused-parameters) */
