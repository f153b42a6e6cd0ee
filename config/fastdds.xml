<?xml version="1.0" encoding="UTF-8"?>
<!-- The Fast DDS 2 and 3 profile for discovery: localhost. modesuite_ros/discovery.py selects it. -->
<dds xmlns="http://www.eprosima.com">
  <!-- Fast DDS 2 logs to standard output by default, which is reserved for JSON events. -->
  <log>
    <use_default>FALSE</use_default>
    <consumer>
      <class>StdoutErrConsumer</class>
      <property><name>stderr_threshold</name><value>Log::Kind::Info</value></property>
    </consumer>
  </log>
  <profiles>
    <transport_descriptors>
      <!-- The only transport. A send through shared memory can block every publisher of a node for
           0.3 s when a participant joins, and for 2 s when one is killed. -->
      <transport_descriptor>
        <transport_id>loopback_udp</transport_id>
        <type>UDPv4</type>
        <!-- Nodes that start together, and raw images, overflow the default buffer. -->
        <receiveBufferSize>4194304</receiveBufferSize>
        <!-- Every participant index that fits in one domain's port range. -->
        <maxInitialPeersRange>120</maxInitialPeersRange>
        <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="loopback" is_default_profile="true">
      <rtps>
        <userTransports><transport_id>loopback_udp</transport_id></userTransports>
        <useBuiltinTransports>false</useBuiltinTransports>
        <builtin>
          <!-- An explicit unicast locator and peer disable multicast. -->
          <metatrafficUnicastLocatorList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </metatrafficUnicastLocatorList>
          <initialPeersList>
            <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          </initialPeersList>
          <discovery_config>
            <!-- A tool on default settings announces itself only by multicast, so it waits for this. -->
            <leaseAnnouncement><sec>1</sec><nanosec>0</nanosec></leaseAnnouncement>
            <initialAnnouncements>
              <count>15</count>
              <period><nanosec>200000000</nanosec></period>
            </initialAnnouncements>
          </discovery_config>
        </builtin>
      </rtps>
    </participant>
  </profiles>
</dds>
