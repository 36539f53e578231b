#include "backend/vulkan/runtime/hazards.h"

#include <gtest/gtest.h>

namespace strew::test {
namespace {

using gpu::Touch;

Touch reads(uintptr_t begin, uintptr_t end) { return {begin, end, false}; }
Touch writes(uintptr_t begin, uintptr_t end) { return {begin, end, true}; }

// Each test starts just after a barrier.
class VulkanHazards : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(waits({})); }

  bool waits(std::initializer_list<Touch> touches, bool continues = false) {
    gpu::Footprint footprint;
    for (const Touch& touch : touches) footprint.push_back(touch);
    return hazards.admit({&footprint, continues});
  }

  vulkan::Hazards hazards;
};

TEST_F(VulkanHazards, AnOverlapWaitsIfEitherSideWrites) {
  EXPECT_FALSE(waits({writes(0, 10)}));
  EXPECT_TRUE(waits({reads(9, 20)}));
  EXPECT_FALSE(waits({reads(9, 20)}));
  EXPECT_TRUE(waits({reads(50, 60), writes(0, 10)}));
  EXPECT_TRUE(waits({writes(4, 5)}));
}

TEST_F(VulkanHazards, NeighboursAreIndependentUntilOneIsTouched) {
  EXPECT_FALSE(waits({writes(10, 20)}));
  EXPECT_FALSE(waits({writes(0, 10)}));
  EXPECT_FALSE(waits({writes(20, 30)}));
  EXPECT_TRUE(waits({reads(15, 16)}));
  // That barrier was behind all three.
  EXPECT_FALSE(waits({reads(0, 30)}));
}

TEST_F(VulkanHazards, WhatIsUnknownHasABarrierOnEitherSide) {
  EXPECT_TRUE(hazards.admit({}));
  EXPECT_TRUE(waits({reads(0, 10)}));
  EXPECT_FALSE(waits({reads(0, 10)}));
  hazards.forget();
  EXPECT_TRUE(waits({reads(0, 10)}));
}

TEST_F(VulkanHazards, AContinuationDoesNotWaitButIsWaitedFor) {
  EXPECT_FALSE(waits({writes(0, 10)}));
  EXPECT_FALSE(waits({writes(5, 20)}, true));
  EXPECT_TRUE(waits({reads(15, 16)}));

  EXPECT_FALSE(hazards.admit({.continues = true}));
  EXPECT_FALSE(waits({writes(30, 40)}, true));
  EXPECT_TRUE(waits({reads(50, 60)}));
}

TEST_F(VulkanHazards, NoWriteIsMissedWhenThereAreTooManyToKeep) {
  int barriers = 0;
  for (uintptr_t at = 0; at < 200; ++at) {
    barriers += waits({writes(at, at + 1)}) ? 1 : 0;
    const vulkan::Hazards before = hazards;
    EXPECT_TRUE(waits({reads(at, at + 1)})) << at;
    hazards = before;
  }
  EXPECT_GT(barriers, 0);
  EXPECT_LT(barriers, 10);
}

}  // namespace
}  // namespace strew::test
