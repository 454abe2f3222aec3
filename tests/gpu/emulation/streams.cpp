// The drivers' calls on streams and events.
#include <utility>

#include "boards.hpp"
#include "machine.hpp"
#include "stand_in.hpp"

namespace emulation {
namespace {

struct Event {
  Stream* stream = nullptr;
  std::size_t count = 0;

  void reach() const { stream->run_until(count); }
};

const Event& recorded(const void* handle) {
  const Event& event = *static_cast<const Event*>(handle);
  if (event.stream == nullptr) die("an event is waited for that was never recorded");
  return event;
}

}  // namespace

void Stream::run_until(std::size_t count) {
  while (done < count) {
    const std::function<void()> work = std::move(waiting.front());
    waiting.pop_front();
    ++done;
    work();
  }
}

Stream& stream_of(const void* handle) {
  for (Stream& stream : current_board().streams)
    if (&stream == handle) return stream;
  die("the thread hasn't chosen the stream's device");
}

void give(const void* handle, std::function<void()> work) {
  Stream& stream = stream_of(handle);
  if (stream.capture) {
    if (stream.capturer != std::this_thread::get_id()) die("another thread's work is captured");
    return stream.capture->push_back(std::move(work));
  }
  stream.waiting.push_back(std::move(work));
  if (stand_in_controls()->hurries_later_streams && &stream != &current_board().streams.front())
    stream.run_until(stream.given());
}

}  // namespace emulation

using namespace emulation;

// NOLINTBEGIN(readability-identifier-naming): the vendors' names.
extern "C" {

int hipStreamCreateWithFlags(void** stream, unsigned /*flags*/) {
  return *stream = &current_board().streams.emplace_back(), 0;
}

int hipStreamSynchronize(void* handle) {
  Stream& stream = stream_of(handle);
  if (stream.capture) die("a stream is waited for while it is captured");
  stream.run_until(stream.given());
  return begin_call(__func__);
}

int hipEventCreateWithFlags(void** event, unsigned /*flags*/) {
  if (const int status = begin_call(__func__)) return status;
  return *event = new Event, 0;
}

int hipEventRecord(void* handle, void* stream_handle) {
  Event& event = *static_cast<Event*>(handle);
  Stream& stream = stream_of(stream_handle);
  if (stream.capture) die("an event in a graph isn't emulated");
  if (event.stream != nullptr && event.stream->done < event.count)
    die("an event is recorded again before it is reached, which HIP leaves undefined");
  event = {&stream, stream.given()};
  return 0;
}

int hipStreamWaitEvent(void* stream, void* event, unsigned /*flags*/) {
  if (stream_of(stream).capture) die("an event in a graph isn't emulated");
  give(stream, [point = recorded(event)] { point.reach(); });
  return 0;
}

int hipEventSynchronize(void* event) {
  recorded(event).reach();
  return begin_call(__func__);
}

int hipEventDestroy(void* event) {
  delete static_cast<Event*>(event);
  return 0;
}

}  // extern "C"

STAND_IN_ALIAS(cuStreamCreate, hipStreamCreateWithFlags);
STAND_IN_ALIAS(cuStreamSynchronize, hipStreamSynchronize);
STAND_IN_ALIAS(cuEventCreate, hipEventCreateWithFlags);
STAND_IN_ALIAS(cuEventRecord, hipEventRecord);
STAND_IN_ALIAS(cuStreamWaitEvent, hipStreamWaitEvent);
STAND_IN_ALIAS(cuEventSynchronize, hipEventSynchronize);
STAND_IN_ALIAS(cuEventDestroy_v2, hipEventDestroy);
// NOLINTEND(readability-identifier-naming)
