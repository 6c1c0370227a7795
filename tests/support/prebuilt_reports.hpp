// The reports take most of a program's time in the compiler. With this it links them instead, from
// prebuilt_reports.cpp.
#pragma once

#include <layerprof/layerprof.hpp>

#ifndef PREBUILT
#define PREBUILT extern template
#endif

namespace layerprof {

PREBUILT Profile snapshot<>();
PREBUILT Profile Capture::finish<>();
PREBUILT std::vector<Row> rows<>(const Profile&, TableOptions);
PREBUILT std::string table<>(const Profile&, TableOptions);
PREBUILT std::vector<Finding> advise<>(const Profile&);
PREBUILT std::vector<MissedStep> missed_steps<>(const Profile&);
PREBUILT SaveResult save<>(const Profile&, const std::string&);

PREBUILT bool detail::begin_session<>(const SessionOptions&) noexcept;
PREBUILT struct detail::ModuleSession<void>;
PREBUILT class detail::BasicTraceStream<void>;
PREBUILT std::string detail::table_of<>(const ProfileData&, const TableOptions&);
PREBUILT SaveResult detail::save_as<>(const Profile&, const std::string&);

}  // namespace layerprof
