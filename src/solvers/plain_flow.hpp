// Moved. This header goes once no caller is left.
#pragma once

#include "../sampler/plain_flow.hpp"
