#include "passes/thread/ScalarCode.h"
