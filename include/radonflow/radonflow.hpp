// radonflow turns a distribution into a few points that stand for it better than random draws.
#pragma once

#include "radonflow/compare.hpp"
#include "radonflow/execution.hpp"
#include "radonflow/kernel.hpp"
#include "radonflow/measures.hpp"
#include "radonflow/pair_flows.hpp"
#include "radonflow/quantize.hpp"
#include "radonflow/radon.hpp"
#include "radonflow/radon_flows.hpp"
#include "radonflow/sample.hpp"
#include "radonflow/stan.hpp"
#include "radonflow/study.hpp"
#include "radonflow/tables.hpp"
#include "radonflow/targets.hpp"
#include "radonflow/thin.hpp"
#include "radonflow/transport.hpp"
#include "radonflow/uniformity.hpp"
