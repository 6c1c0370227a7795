#include "embedded_1.inc"

// FreeRTOS's.
void vTaskSetThreadLocalStoragePointer(void* task, int index, void* value);
void* pvTaskGetThreadLocalStoragePointer(void* task, int index);
bool xPortIsInsideInterrupt();

extern layerprof::Buffer* handlers_buffer;

void start(void* task) {
  static char memory[1000];
#include "embedded_2.inc"
}
