<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS with a receive buffer that holds whole images. It will not start unless the kernel allows that:
       sudo sysctl -w net.core.rmem_max=16777216
       export CYCLONEDDS_URI=file:///path/to/this/file -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain id="any">
    <Internal>
      <SocketReceiveBufferSize min="10MB"/>
    </Internal>
  </Domain>
</CycloneDDS>
