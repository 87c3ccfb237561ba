# What may use what. docs/internals/architecture.md says what each folder does.
include(../tools/cmake/Folders.cmake)
include(../tools/cmake/Generated.cmake)

if(NOT EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/patch/arch_${CMAKE_SYSTEM_PROCESSOR}.cpp)
  message(FATAL_ERROR "The patcher does not support ${CMAKE_SYSTEM_PROCESSOR} processors")
endif()

# Shared by the library and the tool
tracecup_add_folder(base/text)
tracecup_add_folder(base/files)
tracecup_add_folder(tables)

# The library
tracecup_add_folder(base                 USES base/text base/files)
tracecup_add_folder(patch                USES base
                    EXCEPT "arch_.*" SOURCES patch/arch_${CMAKE_SYSTEM_PROCESSOR}.cpp)
tracecup_add_folder(driver               USES base)
tracecup_add_folder(model                USES driver patch)
tracecup_add_folder(timing/estimation    USES model)
tracecup_add_folder(timing/stamps        USES timing/estimation)
tracecup_add_folder(timing/polling       USES timing/stamps)
tracecup_add_folder(timing               USES timing/polling)
tracecup_add_folder(graph/structure      USES timing/estimation)
tracecup_add_folder(graph/stamps         USES graph/structure timing)
tracecup_add_folder(graph                USES graph/stamps)
tracecup_add_folder(records              USES graph/stamps)
tracecup_add_folder(client               USES records)
tracecup_add_folder(delivery             USES client)
tracecup_add_folder(ending               USES delivery)
tracecup_add_folder(checkpoint           USES model)
tracecup_add_folder(dispatch             USES delivery tables SOURCES ${wrappers})
tracecup_add_folder(sources/cuda/reports USES dispatch graph)
tracecup_add_folder(sources/cuda/work    USES dispatch graph)
tracecup_add_folder(sources/cuda         USES sources/cuda/reports sources/cuda/work checkpoint)
tracecup_add_folder(sources/nvtx/payload USES base/text)
tracecup_add_folder(sources/nvtx         USES sources/nvtx/payload dispatch)
tracecup_add_folder(loader               USES sources/cuda)
tracecup_add_folder(cupti                USES loader sources/nvtx ending
                    SOURCES ${generated}/stubs.cpp)
include(Library.cmake)

# The tool. The recorder is a client of the library like any other.
tracecup_add_folder(trace)
tracecup_add_folder(trace/output         USES trace)
tracecup_add_folder(watch)
tracecup_add_folder(recorder/events      USES trace base/text tables)
tracecup_add_folder(recorder             USES recorder/events trace/output watch)
tracecup_add_folder(analysis             USES trace base/text)
tracecup_add_folder(export               USES analysis)
tracecup_add_folder(cli/program          USES trace base/text base/files)
tracecup_add_folder(cli/files            USES export)
tracecup_add_folder(cli/run              USES cli/program cli/files trace/output)
tracecup_add_folder(cli/doctor           USES cli/program analysis)
tracecup_add_folder(cli/watch            USES cli/files watch)
tracecup_add_folder(cli                  USES cli/run cli/doctor cli/watch tables EXCEPT main)
include(Tool.cmake)

tracecup_check_folders(ALSO cupti/libcheckpoint)
