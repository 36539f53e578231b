// glslc has inlined every call, so a module is one function. Constants are followed through it
// once, in an order that has each block after those that lead forward to it. A block that is never
// reached is left out or, if a live one names it, emptied. So the control flow stays structured.
#include "backend/vulkan/runtime/pipelines/prune.h"

#include <algorithm>
#include <utility>

#include "backend/vulkan/runtime/pipelines/spirv.h"

namespace strew::vulkan {
namespace {

using spirv::Instruction;
using spirv::Known;
using spirv::Op;
using Labels = std::vector<uint32_t>;

struct Block {
  /// From its label to its branch.
  std::vector<Instruction> code;
  /// Those that its branch names. If that is a switch on a constant, only the one that it takes
  /// stays.
  Labels targets;
  /// The one that it takes, or 0 if that is not known.
  uint32_t taken = 0;
  /// The header of the loop that it continues, or 0.
  uint32_t loop = 0;
  bool is_ordered = false;
  bool is_live = false;
  bool is_named = false;
  bool is_followed = false;
  /// In a continue construct, from which every branch must lead to the back edge. So all stay.
  bool is_continuing = false;

  uint32_t label() const { return code.front()[1]; }
  /// Its merge instruction, if it has one.
  Instruction merge() const { return code[code.size() - 2]; }
  bool names(uint32_t target) const { return std::ranges::count(targets, target) != 0; }
};

class Pruner {
 public:
  Pruner(std::span<const uint32_t> module, std::span<const uint32_t> constants)
      : module_(module), ids_(module[spirv::kBoundWord]) {
    for (size_t at = spirv::kHeaderWords; at < module.size();) {
      const Instruction next(&module[at]);
      at += next.size();
      if (next.op() == Op::Label) {
        ids_[next[1]].block = blocks_.size();
        blocks_.emplace_back();
      }
      if (blocks_.empty()) declare(next, constants);
      if (next.op() != Op::FunctionEnd)
        (blocks_.empty() ? preamble_ : blocks_.back().code).push_back(next);
    }
    std::vector<Block*> finished;
    order_from(blocks_.front(), finished);
    blocks_.front().is_live = true;
    std::for_each(finished.rbegin(), finished.rend(), [&](Block* each) {
      if (each->is_live) follow(*each);
    });
  }

  std::vector<uint32_t> words() {
    for (const Block& each : blocks_) {
      for (const Instruction instruction : each.code) {
        if (!each.is_live && has_result(instruction)) ids_[instruction[2]].is_gone = true;
      }
    }
    words_.assign(module_.begin(), module_.begin() + spirv::kHeaderWords);
    for (const Instruction instruction : preamble_) {
      const bool describes = instruction.op() == Op::Name || instruction.op() == Op::Decorate;
      if (!describes || !ids_[instruction[1]].is_gone) copy(instruction);
    }
    for (const Block& each : blocks_) {
      if (each.is_live) {
        write_live(each);
      } else if (each.is_named) {
        copy(each.code.front());
        each.loop != 0 ? write(Op::Branch, {each.loop}) : write(Op::Unreachable, {});
      }
    }
    write(Op::FunctionEnd, {});
    return std::move(words_);
  }

 private:
  struct Id {
    Known value;
    size_t block = 0;
    bool is_type = false;
    bool is_int32 = false;
    bool is_gone = false;
  };

  Block& block(uint32_t label) { return blocks_[ids_[label].block]; }
  bool has_result(Instruction instruction) const {
    return instruction.size() > 2 && instruction[1] < ids_.size() && ids_[instruction[1]].is_type;
  }

  Known evaluate(Op op, std::span<const uint32_t> operands) const {
    // The operands of an operation that is not known may be literals.
    const auto known = [&](size_t i) {
      return i < operands.size() && operands[i] < ids_.size() ? ids_[operands[i]].value
                                                              : std::nullopt;
    };
    return spirv::evaluate(op, known(0), known(1), known(2));
  }

  void declare(Instruction declaration, std::span<const uint32_t> constants) {
    const Op op = declaration.op();
    if ((op >= Op::TypeVoid && op <= Op::TypePointer) || op == Op::TypeCooperativeMatrix) {
      ids_[declaration[1]].is_type = true;
      ids_[declaration[1]].is_int32 = op == Op::TypeInt && declaration[2] == 32;
    } else if (op == Op::Decorate && declaration[2] == spirv::kSpecId) {
      ids_[declaration[1]].value = constants[declaration[3]];
    } else if (op == Op::ConstantTrue || op == Op::ConstantFalse) {
      ids_[declaration[2]].value = op == Op::ConstantTrue;
    } else if (op == Op::Constant && ids_[declaration[1]].is_int32) {
      ids_[declaration[2]].value = declaration[3];
    } else if (op == Op::SpecConstantOp) {
      ids_[declaration[2]].value =
          evaluate(static_cast<Op>(declaration[3]), declaration.subspan(4));
    }
  }

  void order_from(Block& first, std::vector<Block*>& finished) {
    for (std::vector<Block*> path{&first}; !path.empty();) {
      Block& last = *path.back();
      if (!std::exchange(last.is_ordered, true)) last.targets = targets_of(last.code.back());
      const auto next = std::ranges::find_if(
          last.targets, [&](uint32_t label) { return !block(label).is_ordered; });
      if (next != last.targets.end()) {
        path.push_back(&block(*next));
      } else {
        finished.push_back(&last);
        path.pop_back();
      }
    }
  }

  // No shader switches on 64 bits.
  static Labels targets_of(Instruction branch) {
    if (branch.op() == Op::Branch) return {branch[1]};
    if (branch.op() == Op::BranchConditional) return {branch[2], branch[3]};
    Labels labels;
    for (size_t i = 2; branch.op() == Op::Switch && i < branch.size(); i += 2)
      labels.push_back(branch[i]);
    return labels;
  }

  // The value that comes by every edge that is taken. A loop's header has one yet to be seen.
  Known merged(Instruction phi, const Block& own) {
    Known value;
    for (size_t i = 3; i < phi.size(); i += 2) {
      const Block& parent = block(phi[i + 1]);
      if (!parent.is_live || (parent.taken != 0 && parent.taken != own.label())) continue;
      if (!ids_[phi[i]].value || (value && value != ids_[phi[i]].value)) return std::nullopt;
      value = ids_[phi[i]].value;
    }
    return own.merge().op() == Op::LoopMerge ? std::nullopt : value;
  }

  void follow(Block& own) {
    for (const Instruction each : own.code) {
      if (!has_result(each)) continue;
      ids_[each[2]].value =
          each.op() == Op::Phi ? merged(each, own) : evaluate(each.op(), each.subspan(3));
    }
    own.is_followed = true;
    const bool goes_back =
        std::ranges::any_of(own.targets, [&](uint32_t label) { return block(label).is_followed; });
    const bool continues = own.is_continuing && !goes_back;
    const bool is_choice = own.targets.size() > 1 && !continues;
    const Instruction branch = own.code.back();
    if (const Known chooser = is_choice ? ids_[branch[1]].value : std::nullopt) {
      own.taken = branch[branch.op() == Op::Switch || *chooser != 0 ? 2 : 3];
      for (size_t i = 3; branch.op() == Op::Switch && i < branch.size(); i += 2) {
        if (branch[i] == *chooser) own.taken = branch[i + 1];
      }
      if (branch.op() == Op::Switch) own.targets = {own.taken};
    }
    for (const uint32_t label : own.targets) {
      block(label).is_named = true;
      block(label).is_continuing |= continues;
      block(label).is_live |= own.taken == 0 || label == own.taken;
    }
    const Instruction merge = own.merge();
    if (merge.op() == Op::SelectionMerge || merge.op() == Op::LoopMerge) {
      block(merge[1]).is_named = true;
      block(merge[1]).is_continuing |= own.is_continuing;
    }
    if (merge.op() == Op::LoopMerge) {
      block(merge[2]).is_named = true;
      block(merge[2]).loop = own.label();
      block(merge[2]).is_continuing = true;
    }
  }

  void write_phi(Instruction phi, const Block& own) {
    std::vector<uint32_t> operands{phi[1], phi[2]};
    for (size_t i = 3; i < phi.size(); i += 2) {
      const Block& parent = block(phi[i + 1]);
      if (parent.is_live && parent.names(own.label()))
        operands.insert(operands.end(), {phi[i], phi[i + 1]});
    }
    // A loop that never goes round keeps its edge back, by which any value may come.
    if (const Instruction merge = own.merge();
        merge.op() == Op::LoopMerge && !block(merge[2]).is_live) {
      operands.insert(operands.end(), {operands[2], merge[2]});
    }
    write(Op::Phi, operands);
  }

  void write_live(const Block& own) {
    for (const Instruction each : own.code) {
      if (each.op() == Op::Phi) {
        write_phi(each, own);
      } else if (each.op() == Op::Switch && own.taken != 0) {
        write(Op::Switch, {each[1], own.taken});
      } else {
        copy(each);
      }
    }
  }

  void copy(Instruction instruction) {
    words_.insert(words_.end(), instruction.begin(), instruction.end());
  }
  void write(Op op, const std::vector<uint32_t>& operands) {
    words_.push_back(spirv::first_word(op, operands.size() + 1));
    words_.insert(words_.end(), operands.begin(), operands.end());
  }

  std::span<const uint32_t> module_;
  std::vector<Id> ids_;
  /// All that comes before the first block.
  std::vector<Instruction> preamble_;
  std::vector<Block> blocks_;
  std::vector<uint32_t> words_;
};

}  // namespace

std::vector<uint32_t> pruned(std::span<const uint32_t> module,
                             std::span<const uint32_t> constants) {
  return Pruner(module, constants).words();
}

}  // namespace strew::vulkan
