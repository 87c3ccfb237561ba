// Stands in front of the C library's blocking functions. They take only integers and pointers, at
// most six, so one signature passes on any of them. The library's own headers would contradict it.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <string_view>

#include "sources/os/queue.h"

namespace tracecup::os {
namespace {

using Word = intptr_t;
using Function = Word (*)(Word, Word, Word, Word, Word, Word);

class Next {
 public:
  constexpr explicit Next(const char* name) : name_(name) {}

  const char* name() const { return name_; }
  Function get() { return function_ != nullptr ? function_.load() : find(); }

 private:
  Function find() {
    const int savedErrno = errno;
    // Before glibc 2.36, dlsym gives the oldest of the two kinds of condition variable.
    const bool hasTwoKinds = kIsX86 && (std::string_view(name_) == "pthread_cond_wait" ||
                                        std::string_view(name_) == "pthread_cond_timedwait");
    void* found = hasTwoKinds ? dlvsym(RTLD_NEXT, name_, "GLIBC_2.3.2") : dlsym(RTLD_NEXT, name_);
    errno = savedErrno;
    return function_ = reinterpret_cast<Function>(found);
  }

#ifdef __x86_64__
  static constexpr bool kIsX86 = true;
#else
  static constexpr bool kIsX86 = false;
#endif

  const char* name_;
  std::atomic<Function> function_ = nullptr;
};

// A thread may be cancelled in here, so there is nothing to clean up.
template <typename... Words>
Word timed(Next& next, Words... arguments) {
  const Function function = next.get();
  const uint64_t start = beginCall();
  const Word result = function(arguments...);
  endCall(next.name(), start);
  return result;
}

// A lock that is free costs no reading of the clock.
template <typename... Words>
Word timedIfBusy(Next& attempt, Next& next, Words... arguments) {
  const Word result = attempt.get()(arguments...);
  return static_cast<int>(result) == EBUSY ? timed(next, arguments...) : result;
}

// The attempt has a deadline in the past, since glibc's trylock leaves a robust mutex locked if it
// cannot be recovered.
Word timedIfHeld(Next& attempt, Next& next, Word mutex) {
  static constexpr std::array<Word, 2> kLongAgo{};
  const Word result = attempt.get()(mutex, reinterpret_cast<Word>(&kLongAgo), 0, 0, 0, 0);
  return static_cast<int>(result) == ETIMEDOUT ? timed(next, mutex, 0, 0, 0, 0, 0) : result;
}

}  // namespace

// Each is also looked up at the start, since dlsym is not for signal handlers.
#define NEXT(name)                   \
  constinit Next next_##name(#name); \
  [[gnu::constructor]] static void find_##name() { next_##name.get(); }

#define STAND_IN(name, call)                                                   \
  NEXT(name)                                                                   \
  Word wrap_##name(Word a, Word b, Word c, Word d, Word e, Word f) asm(#name); \
  Word wrap_##name(Word a, Word b, Word c, Word d, Word e, Word f) { return call; }

#define TIMED(name) STAND_IN(name, timed(next_##name, a, b, c, d, e, f))
#define LOCK(name, attempt) \
  NEXT(attempt) STAND_IN(name, timedIfBusy(next_##attempt, next_##name, a, b, c, d, e, f))

TIMED(read)
TIMED(readv)
TIMED(pread)
TIMED(pread64)
TIMED(fread)
TIMED(__read_chk)
TIMED(recv)
TIMED(recvfrom)
TIMED(recvmsg)
TIMED(accept)
TIMED(accept4)
TIMED(connect)

TIMED(write)
TIMED(writev)
TIMED(pwrite)
TIMED(pwrite64)
TIMED(fwrite)
TIMED(send)
TIMED(sendto)
TIMED(sendmsg)
TIMED(fsync)
TIMED(fdatasync)

TIMED(poll)
TIMED(ppoll)
TIMED(__poll_chk)
TIMED(select)
TIMED(pselect)
TIMED(epoll_wait)
TIMED(epoll_pwait)

TIMED(sleep)
TIMED(usleep)
TIMED(nanosleep)
TIMED(clock_nanosleep)

TIMED(wait)
TIMED(waitpid)
TIMED(waitid)
TIMED(flock)
TIMED(pthread_join)
TIMED(pthread_barrier_wait)

TIMED(pthread_cond_wait)
TIMED(pthread_cond_timedwait)
TIMED(pthread_cond_clockwait)
TIMED(pthread_mutex_timedlock)
TIMED(sem_wait)
TIMED(sem_timedwait)
TIMED(sem_clockwait)

NEXT(pthread_mutex_lock)
Word lockMutex(Word mutex) asm("pthread_mutex_lock");
Word lockMutex(Word mutex) {
  return timedIfHeld(next_pthread_mutex_timedlock, next_pthread_mutex_lock, mutex);
}

LOCK(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock)
LOCK(pthread_rwlock_wrlock, pthread_rwlock_trywrlock)

}  // namespace tracecup::os
