#include "checkpoint/checkpoint.h"

#include "base/diagnostics.h"
#include "base/text/format.h"
#include "checkpoint/changes.h"
#include "checkpoint/refusal.h"
#include "driver/error.h"
#include "driver/scopes.h"
#include "model/known_streams.h"

namespace tracecup::checkpoint {

void Checkpoint::requireUsableContext() const {
  if (!model::isAlive(context_))
    throw Refusal(CUPTI_ERROR_INVALID_CONTEXT, "its context has been destroyed");
  for (const model::KnownStream& stream : model::knownStreamsOf(nullptr)) {
    if (stream.capture == nullptr || &stream.context->owner() != &context_) continue;
    throw Refusal(CUPTI_ERROR_INVALID_OPERATION,
                  "a stream is being captured, and waiting for the GPU would end that");
  }
}

void Checkpoint::save() {
  const std::lock_guard lock(mutex_);
  requireUsableContext();
  const driver::InContext inContext(context_.handle);
  driver::check(inContext.status());
  Inventory inventory(context_);
  driver::check(driver::cuCtxSynchronize());

  const bool fitsAgain = saved_ && saved_->regions() == inventory.regions();
  saved_.reset();
  late_.clear();
  changes_.reset();
  // The old storage goes first, or the new would spill for lack of the room that it holds.
  if (!fitsAgain) storage_.emplace(context_, inventory.regions(), options_.reserves);
  for (const Piece& piece : storage_->pieces()) piece.region.copyTo(piece.copy, piece.where);
  driver::check(driver::cuCtxSynchronize());
  saved_ = std::move(inventory);
}

void Checkpoint::restore() {
  const std::lock_guard lock(mutex_);
  requireUsableContext();
  if (!saved_) throw Refusal(CUPTI_ERROR_NOT_INITIALIZED, "its last save failed");
  const driver::InContext inContext(context_.handle);
  driver::check(inContext.status());
  saved_->requireIntact();
  driver::check(driver::cuCtxSynchronize());

  if (options_.restoresOnlyChanges && !changes_) changes_ = changedParts(storage_->pieces());
  for (const Piece& piece : changes_ ? *changes_ : storage_->pieces()) {
    piece.region.copyFrom(piece.copy, piece.where);
  }
  for (const LateVariables& variables : late_) variables.restore();
  driver::check(driver::cuCtxSynchronize());
}

void Checkpoint::addLateLibrary(const model::Module& library) try {
  const std::lock_guard lock(mutex_);
  if (saved_ && model::isAlive(context_)) late_.emplace_back(library, context_);
} catch (const driver::Error& error) {
  warn(
      diagnostic::kCheckpointIncomplete,
      formatted("a checkpoint leaves out variables of a module: the driver gave {}", error.what()));
}

}  // namespace tracecup::checkpoint
