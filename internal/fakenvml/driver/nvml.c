// A stand-in for libnvidia-ml.so.1. ../fakenvml.go describes how to script it.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2 };

// These are laid out as in nvml.h. A handle is the device's index plus one.
typedef struct { void *handle; } device_t;
typedef struct { unsigned long long total, free, used; } memory_t;
typedef struct {
  char legacy_bus_id[16];
  unsigned domain, bus, device, device_id, subsystem_id;
  char bus_id[32];
} pci_t;

static int initialized;

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value ? value : "";
}

static unsigned count(void) { return atoi(setting("FAKE_NVML_GPUS")); }
static int index_of(device_t d) { return (int)(intptr_t)d.handle - 1; }

// fault plays what the script has for a call, and returns the call's status.
static int fault(const char *where, int index) {
  char key[32];
  if (index < 0) snprintf(key, sizeof key, ",%s=", where);
  else snprintf(key, sizeof key, ",%s%d=", where, index);
  const char *what = strstr(setting("FAKE_NVML_FAULTS"), key);
  if (!what) return SUCCESS;
  what += strlen(key);
  if (!strncmp(what, "hang", 4)) for (;;) pause();
  if (!strncmp(what, "crash", 5)) *(volatile int *)0 = 0;
  return atoi(what);
}

int nvmlInit_v2(void) {
  int status = fault("init", -1);
  initialized = status == SUCCESS;
  return status;
}

const char *nvmlErrorString(int status) {
  switch (status) {
    case 3: return "Not Supported";
    case 4: return "Insufficient Permissions";
    case 9: return "Driver Not Loaded";
    case 15: return "GPU is lost";
    case 18: return "Driver/library version mismatch";
    default: return "Unknown Error";
  }
}

int nvmlDeviceGetCount_v2(unsigned *n) {
  if (!initialized) return UNINITIALIZED;
  *n = count();
  return fault("count", -1);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, device_t *d) {
  if (!initialized) return UNINITIALIZED;
  if (index >= count()) return INVALID_ARGUMENT;
  d->handle = (void *)(intptr_t)(index + 1);
  return fault("handle", index);
}

int nvmlDeviceGetUUID(device_t d, char *uuid, unsigned size) {
  snprintf(uuid, size, "GPU-fa4e0000-0000-0000-0000-%012d", index_of(d));
  return fault("uuid", index_of(d));
}

int nvmlDeviceGetName(device_t d, char *name, unsigned size) {
  snprintf(name, size, "Fake H100");
  return fault("name", index_of(d));
}

int nvmlDeviceGetMemoryInfo(device_t d, memory_t *memory) {
  int status = fault("memory", index_of(d));
  if (status == SUCCESS) *memory = (memory_t){.total = 81920ull << 20, .free = 81920ull << 20};
  return status;
}

int nvmlDeviceGetCudaComputeCapability(device_t d, int *major, int *minor) {
  *major = 9;
  *minor = 0;
  return fault("capability", index_of(d));
}

int nvmlSystemGetDriverVersion(char *version, unsigned size) {
  snprintf(version, size, "560.35.03");
  return SUCCESS;
}

int nvmlSystemGetCudaDriverVersion(int *version) {
  *version = 12060;
  return SUCCESS;
}

typedef struct { unsigned gpu, memory; } utilization_t;

// The load is read afresh each time: a percentage, or a negated error. Without a file it is 0.
int nvmlDeviceGetUtilizationRates(device_t d, utilization_t *rates) {
  char path[4096];
  int load = 0;
  snprintf(path, sizeof path, "%s/load%d", setting("FAKE_NVML_DIR"), index_of(d));
  FILE *file = fopen(path, "r");
  if (file) {
    if (fscanf(file, "%d", &load) != 1) load = 100; // it is being written
    fclose(file);
  }
  if (load < 0) return -load;
  *rates = (utilization_t){.gpu = load};
  return fault("load", index_of(d));
}

int nvmlDeviceGetPciInfo_v3(device_t d, pci_t *pci) {
  int reverse = !strcmp(setting("FAKE_NVML_REVERSE_PCI"), "true");
  *pci = (pci_t){.bus = reverse ? 0x80 - index_of(d) : 0x10 + index_of(d)};
  snprintf(pci->bus_id, sizeof pci->bus_id, "00000000:%02X:00.0", pci->bus);
  return fault("pci", index_of(d));
}
