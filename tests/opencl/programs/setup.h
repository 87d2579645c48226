/* The one context that the test programs use, and the ways to get a program into it. */
#pragma once
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(3)))
#define NO_EVENTS 0, NULL, NULL

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void start(void) {
  cl_platform_id platform;
  REQUIRE(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
  REQUIRE(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
}

/* A file is SPIR-V or source. */
static cl_program load(const char* path, const char* options) {
  static char bytes[1 << 22];
  const char* text = bytes;
  FILE* file = fopen(path, "rb");
  REQUIRE(file);
  size_t length = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  cl_program program = strstr(path, ".spv") ? clCreateProgramWithIL(context, bytes, length, NULL)
                                            : clCreateProgramWithSource(context, 1, &text, &length, NULL);
  REQUIRE(clBuildProgram(program, 1, &device, options, NULL, NULL) == CL_SUCCESS);
  return program;
}
