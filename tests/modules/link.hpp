#pragma once

// An array of them ends with a null one.
struct Link {
  unsigned (*enter)(const Link* rest);
};
