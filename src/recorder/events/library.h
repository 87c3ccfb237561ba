// The recorder also runs on NVIDIA's library, where these functions are null.
#pragma once

#include <tracecup/tracecup.h>

#pragma weak tracecupCreateClient
#pragma weak tracecupDestroyClient
#pragma weak tracecupSetCurrentClient
#pragma weak tracecupEnableNvtxPayloads
#pragma weak tracecupFlushQuietly
#pragma weak tracecupGetDiagnostic
#pragma weak tracecupGetDiagnosticId
#pragma weak tracecupGetErrorBound
#pragma weak tracecupGetFrame
#pragma weak tracecupGetUnfinishedWork
#pragma weak tracecupSetEndCallback
#pragma weak tracecupSetOption
#pragma weak tracecupSetStacks
