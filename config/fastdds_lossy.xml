<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS for a camera whose images cross a link that loses packets, such as Wi-Fi: see docs/cameras.md.
     Each datagram fits one packet, so only what was lost is sent again, and the receiver's kernel holds no pieces. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>small_datagrams</transport_id>
      <type>UDPv4</type>
      <maxMessageSize>1400</maxMessageSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="lossy_link" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>small_datagrams</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
    </rtps>
  </participant>
</profiles>
